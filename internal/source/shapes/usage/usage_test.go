package usage

import (
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

func TestMembers(t *testing.T) {
	for code, want := range map[string]string{
		`const body = await response.json();
		if (body.state !== "READY") throw new Error(body.error_text);
		return body.trips.map((trip) => trip.legs[0].fare.toFixed(args.digits));`: `{"state":"READY","trips":[{"legs":[{"fare":1}]}]}`,
		`const { forecast: f } = await load(url); for (const day of f.days) console.log(day?.summary)`: `{"forecast":{"days":[{"summary":"sample"}]}}`,
		`let r=await c.get(u);return r.data.tags.join()`:                                               `{"tags":["sample"],"data":{"tags":["sample"]}}`,
		`found = raw.get("query", {})
		return [hit["title"] for hit in found["hits"]]`: `{"query":{"hits":[{"title":"sample"}]}}`,
	} {
		if got := Members(code); !jsonvalue.Equal(got, jsonvalue.MustParse(want)) {
			t.Errorf("%s\ngave %s", code, jsonvalue.Text(got))
		}
	}
}

func TestValidated(t *testing.T) {
	const code = Code(`const Base = z.object({ id: z.number().int(), note: z.string().describe("a, b)") });
		const Job = Base.extend({ state: z.enum(["queued", "done"]), parent: z.lazy(() => Job).optional() });
		export const Page = z.object({
			// the jobs
			items: z.array(Job),
			next_page: z.string().nullable(),
		});`)
	want := jsonvalue.MustParse(`[{"items":[{"id":1,"note":"sample","state":"done"}],"next_page":null}]`)
	if got := code.Validated("const result = Page.safeParse(raw); JSON.parse(text)"); !jsonvalue.Equal(got, want) {
		t.Errorf("got %s", jsonvalue.Text(got))
	}
}

func TestValidatedInABundle(t *testing.T) {
	const code = Code(`var Kind, Flag$inboundSchema;
		Kind = { Boolean: "boolean", Other: "other" };
		Flag$inboundSchema = objectType({ kind: nativeEnumType(Kind), owner: lazyType(() => Owner), note: nullableType(string2()) });
		Owner = object({ age: numberType().int() });`)
	want := jsonvalue.MustParse(`[{"kind":"boolean","owner":{"age":1},"note":"sample"}]`)
	if got := code.Validated("await match(json(200, Flag$inboundSchema), jsonErr(400, Owner))"); !jsonvalue.Equal(got, want) {
		t.Errorf("got %s", jsonvalue.Text(got))
	}
}

func TestPassagesBeginWhereTheComplaintIsWorded(t *testing.T) {
	filler := strings.Repeat(" ", 3*after)
	code := Code("one fetch('/v1/routes')" + filler + "two throw Error('No route was planned')" + filler + "three a.legs")
	var got []string
	for _, group := range code.Passages(Clues{URL: "a.test/v1/routes/*", Complaint: "Error: No route was planned", Member: "legs"}) {
		for _, passage := range group {
			got = append(got, strings.Fields(passage)[0])
		}
	}
	if strings.Join(got, " ") != "two one three" {
		t.Errorf("got %q", got)
	}
}
