package offline

import "testing"

func TestAttemptsCountOnlyWithoutADefaultRoute(t *testing.T) {
	files := map[string]string{
		"route": "Iface\tDestination\tGateway\n",
		"snmp":  "Ip: Forwarding OutDiscards OutNoRoutes ReasmTimeout\nIp: 2 0 7 0\nIcmp: InMsgs\n",
	}
	read := func(name string) string { return files[name] }
	if got := failedAttempts(read); got != 7 {
		t.Errorf("without a route: %d, want 7", got)
	}
	if files["route"] += "eth0\t00000000\t0100000A\n"; failedAttempts(read) != 0 {
		t.Error("other programs' attempts were counted")
	}
	if got := failedAttempts(func(string) string { return "" }); got != 0 {
		t.Errorf("on another system: %d", got)
	}
}
