package signs

import "testing"

func TestMaskVarying(t *testing.T) {
	for text, want := range map[string]string{
		"at 2020-01-02T03:04:05.678Z.":                                   "at T.",
		"Thu Jan 02 2020 03:04:05 GMT+0000 (Coordinated Universal Time)": "T",
		"Thu, 02 Jan 2020 03:04:05 GMT in 12 ms":                         "T in T",
		"note 123e4567-e89b-42d3-a456-426614174000 of 1700000000000":     "note I of T",
		"Created with id: n-42, user_id=7":                               "Created with id: I, user_id=I",
		"born 1990-05-06, 3 items, valid 12, a good idea":                "born 1990-05-06, 3 items, valid 12, a good idea",
	} {
		if got := MaskVarying(text, "T", "I"); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}
