# A deep run split over four pods. The image holds your server and the shakedown binary.
# Afterwards, from any pod that mounts the volume: shakedown merge /reports/shard-* --report-dir /reports/merged
apiVersion: batch/v1
kind: Job
metadata:
  name: shakedown
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: your-server-with-shakedown
          command: [sh, -c]
          # Kubernetes counts from 0 and Shakedown from 1. Exit 1 means findings, which the merge judges.
          args:
            - |
              shard=`expr "$JOB_COMPLETION_INDEX" + 1`
              shakedown run --profile deep --seed 1 --shard "$shard/4" \
                --report-dir "/reports/shard-$shard" --corpus-dir "/reports/shard-$shard/corpus" \
                -- node server.js || [ $? -eq 1 ]
          volumeMounts:
            - name: reports
              mountPath: /reports
      volumes:
        - name: reports
          persistentVolumeClaim:
            claimName: shakedown-reports # must be ReadWriteMany
