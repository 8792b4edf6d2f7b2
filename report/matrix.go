package report

import (
	"maps"
	"slices"
	"strings"
)

// Matrix counts the outcomes of rules by area and revision.
type Matrix struct {
	// Revisions are those that were tested, oldest first.
	Revisions []string    `json:"revisions"`
	Rows      []MatrixRow `json:"rows"`
}

// MatrixRow is one area, such as "tools". It has a cell for each of the matrix's revisions.
type MatrixRow struct {
	Area  string       `json:"area"`
	Cells []MatrixCell `json:"cells"`
}

// MatrixCell counts the rules of one area in one revision. All are zero where none applies.
type MatrixCell struct {
	Passed    int `json:"passed"`
	Failed    int `json:"failed"`
	NotTested int `json:"notTested"`
}

// Total is the number of rules that apply.
func (c MatrixCell) Total() int { return c.Passed + c.Failed + c.NotTested }

// Matrix returns the areas in alphabetical order, without those in which no rule applies.
func (r *Report) Matrix() Matrix {
	matrix := Matrix{Revisions: slices.Sorted(slices.Values(r.Revisions)), Rows: []MatrixRow{}}
	cells := map[string][]MatrixCell{}
	for _, outcome := range r.Rules {
		area, _, _ := strings.Cut(outcome.ID, ".")
		for column, revision := range matrix.Revisions {
			status, applies := outcome.Revisions[revision]
			if !applies {
				continue
			}
			if cells[area] == nil {
				cells[area] = make([]MatrixCell, len(matrix.Revisions))
			}
			switch cell := &cells[area][column]; status {
			case Passed:
				cell.Passed++
			case Failed:
				cell.Failed++
			default:
				cell.NotTested++
			}
		}
	}
	for _, area := range slices.Sorted(maps.Keys(cells)) {
		matrix.Rows = append(matrix.Rows, MatrixRow{area, cells[area]})
	}
	return matrix
}
