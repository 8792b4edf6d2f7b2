package fake

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Record returns an object with the members that most things in an API have.
func Record() map[string]any {
	return named("id", "name", "title", "description", "text", "content", "url", "type", "created_at", "updated_at")
}

func named(names ...string) map[string]any {
	members := make(map[string]any, len(names))
	for _, name := range names {
		members[name] = Scalar(name)
	}
	return members
}

// nouns are the things whose name in a path becomes a member of the answer. Any other word of a path
// might be a credential.
var nouns = strings.Fields(`account album alert app article asset attachment base block board book bucket build
	calendar card category channel chart city collection comment company contact conversation customer dashboard
	database dataset deal deployment device doc document domain email entry event feature field file folder
	forecast form group hit image incident index invoice issue job key label lead link list location log match
	member message metric model monitor movie node note order organization package page paper payment photo pipeline
	place playlist post product profile project question record release report repository resource review route row
	run schema secret service session site space station story subscription table tag task team template thread
	ticket track transaction user version video view webhook work workflow workspace zone`)

// envelope returns an object that is at once a thing, a page of things and a sign of success.
func (r *request) envelope() map[string]any {
	body := Record()
	maps.Copy(body, map[string]any{
		"ok": true, "success": true, "status": "OK", "count": one, "total": one, "has_more": false,
		"results": []any{Record()}, "items": []any{Record()}, "data": []any{Record()}, "result": Record(),
	})
	for _, word := range r.words {
		if noun := Singular(word); slices.Contains(nouns, noun) {
			body[Plural(noun)] = []any{Record()}
			if body[noun] == nil {
				body[noun] = Record()
			}
		}
	}
	if r.aboutOneThing() {
		body["data"] = Record()
	}
	if r.aboutJob() {
		maps.Copy(body, map[string]any{"status": "completed", "state": "completed", "done": true})
		maps.Copy(body, named("job_id", "task_id", "request_id"))
	}
	r.addModelOutput(body)
	return body
}

// aboutOneThing says whether the path ends in what looks like an id.
func (r *request) aboutOneThing() bool {
	isVersion := strings.HasPrefix(r.last, "v")
	return r.last == "me" || strings.ContainsAny(r.last, "0123456789") && !isVersion
}

// aboutJob says whether the client may ask again until it reads that some work is done.
func (r *request) aboutJob() bool {
	return r.aboutOneThing() || slices.ContainsFunc(r.words, func(word string) bool {
		return slices.Contains(jobWords, Singular(word))
	})
}

var jobWords = strings.Fields(`job task run operation status batch crawl research prediction execution export
	generation render transcript scan`)

// addModelOutput adds what the common APIs of language models answer.
func (r *request) addModelOutput(body map[string]any) {
	switch {
	case r.mentions("embeddings", "embed"):
		vector := []any{json.Number("0.5"), json.Number("0.5")}
		body["data"] = []any{map[string]any{"embedding": vector, "index": json.Number("0")}}
		body["embeddings"] = []any{vector}
	case r.parameters.Has("model") || r.mentions("completions"):
		message := map[string]any{"role": "assistant", "content": Sample}
		body["choices"] = []any{map[string]any{"index": json.Number("0"), "message": message, "finish_reason": "stop"}}
		body["content"] = []any{map[string]any{"type": "text", "text": Sample}}
		body["usage"] = map[string]any{"prompt_tokens": one, "completion_tokens": one, "total_tokens": json.Number("2")}
	}
}

func token() map[string]any {
	const value = "stand-in-pass"
	return map[string]any{
		"access_token": value, "accessToken": value, "token": value, "refresh_token": value, "token_type": "Bearer",
		"expires_in": json.Number("3600"), "ok": true,
	}
}
