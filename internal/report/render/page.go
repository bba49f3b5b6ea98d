package render

import (
	"strconv"
	"strings"
	"unicode"
)

// page is a report in no particular format. Its strings are untrusted.
type page struct {
	Title    string
	Tone     tone
	Lead     []line
	Sections []section
}

type section struct {
	Heading string
	Table   *table
	// Timeline is set only for HTML.
	Timeline *timeline
	Lines    []line
}

func (s section) isEmpty() bool { return s.Table == nil && s.Timeline == nil && len(s.Lines) == 0 }

type line struct {
	Text string
	Tone tone
}

type table struct {
	Columns []string
	Rows    []row
	// Accent is the column that takes a row's tone.
	Accent int
}

type row struct {
	Cells   []string
	Tone    tone
	Details []detail
}

// detail is a labelled sentence under a row, or a tree whose indentation matters.
type detail struct {
	Label string
	Text  string
	Tree  []string
	// Unwrapped is set for a Tree that a further line break would spoil.
	Unwrapped bool
}

// tone is also a CSS class.
type tone string

const (
	plain tone = ""
	good  tone = "good"
	bad   tone = "bad"
	warn  tone = "warn"
	quiet tone = "quiet"
)

// Printable puts s on one line and spells out what a terminal would act on, such as escape codes and direction overrides.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case unicode.IsSpace(r):
			b.WriteByte(' ')
		case unicode.IsPrint(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}
