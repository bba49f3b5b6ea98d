// Package render writes reports as text, Markdown, HTML and JSON. Each report
// is first laid out as a page of plain strings, so that every format says the
// same, and each writer alone makes those strings safe.
package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lastcall-dev/lastcall/internal/report"
)

// Format is a value of -o.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
	HTML     Format = "html"
)

// ParseFormat reads a value of -o.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); format {
	case Text, JSON, Markdown, HTML:
		return format, nil
	case "md":
		return Markdown, nil
	default:
		return "", fmt.Errorf("-o %q is not a format: use text, json, markdown or html", name)
	}
}

// Printer writes to Out in one format. Times are shown in Now's zone.
type Printer struct {
	Out    io.Writer
	Format Format
	// Colour applies to Text.
	Colour bool
	Now    time.Time
}

// Report writes the account of one reclaim.
func (p Printer) Report(r *report.Report) error {
	if p.Format == JSON {
		return writeJSON(p.Out, r)
	}
	return p.write(p.reportPage(r))
}

// Listing writes a row for each reclaim.
func (p Printer) Listing(l report.Listing) error {
	if p.Format == JSON {
		return writeJSON(p.Out, l)
	}
	return p.write(p.listingPage(l))
}

// Summary writes the sums over many reclaims.
func (p Printer) Summary(s report.Summary) error {
	if p.Format == JSON {
		return writeJSON(p.Out, s)
	}
	return p.write(p.summaryPage(s))
}

func (p Printer) write(pg page) error {
	pg.Sections = slices.DeleteFunc(pg.Sections, section.isEmpty)
	if p.Format == HTML {
		return writeHTML(p.Out, pg)
	}
	var content string
	if p.Format == Markdown {
		content = markdownOf(pg)
	} else {
		content = textOf(pg, p.Colour)
	}
	_, err := io.WriteString(p.Out, content)
	return err
}
