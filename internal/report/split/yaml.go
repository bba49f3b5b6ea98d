package split

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

var (
	documentStart = regexp.MustCompile(`^---\s*(#.*)?$`)
	tagDirective  = regexp.MustCompile(`(?:^|[\n\r\x{85}\x{2028}\x{2029}\x{feff}])%TAG\s`)
	itemsKey      = regexp.MustCompile(`^items:\s*(#.*)?$`)
)

// YAML is JSON for YAML documents. The parser needs some thirty times the size of
// what it is given, so a list in block style is handed to it one entry at a time.
func YAML(content io.Reader, limit int, visit Visit) error {
	d := &document{limit: limit, visit: visit, mayOpenList: true}
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, limit)
	for number := 1; lines.Scan(); number++ {
		// A failed read leaves half a line, whose syntax is not the cause.
		if lines.Err() != nil {
			break
		}
		if err := d.take(lines.Bytes(), number); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return tooLarge(limit)
	case err != nil:
		return err
	default:
		return d.end()
	}
}

type document struct {
	limit int
	visit Visit
	// entry is the list's current one, whose dash is at indent. rest is all that is outside the list.
	entry, rest piece
	indent      int
	mayOpenList bool
}

type piece struct {
	text      []byte
	firstLine int
}

func (d *document) take(line []byte, number int) error {
	if documentStart.Match(line) {
		return d.end()
	}
	words := bytes.TrimLeft(line, " ")
	indent, inList := len(line)-len(words), len(d.entry.text) > 0
	if words = bytes.TrimSpace(words); len(words) > 0 && words[0] != '#' {
		dash := words[0] == '-' && (len(words) == 1 || words[1] == ' ')
		opens := dash && (d.mayOpenList || inList && indent == d.indent)
		if opens || indent == 0 {
			if err := d.parse(&d.entry); err != nil {
				return err
			}
			inList, d.indent = opens, indent
		}
		d.mayOpenList = indent == 0 && itemsKey.Match(line)
	}
	into := &d.rest
	if inList {
		into = &d.entry
	}
	if len(into.text) == 0 {
		into.firstLine = number
	}
	if into.text = append(append(into.text, line...), '\n'); len(into.text) > d.limit {
		return tooLarge(d.limit)
	}
	return nil
}

func (d *document) end() error {
	d.mayOpenList = true
	if err := d.parse(&d.entry); err != nil {
		return err
	}
	return d.parse(&d.rest)
}

// parse visits the piece's items, and empties it.
func (d *document) parse(p *piece) error {
	text := p.text
	if p.text = text[:0]; len(text) == 0 {
		return nil
	}
	converted, err := toJSON(text)
	if err != nil {
		return fmt.Errorf("in what begins at line %d, %w", p.firstLine, err)
	}
	return JSON(bytes.NewReader(converted), d.limit, d.visit)
}

// toJSON refuses anchors and tag prefixes, as each use of a long one copies it, and repeated
// keys, or else of two saves that were joined without "---" the first would vanish.
func toJSON(text []byte) ([]byte, error) {
	if err := CheckValues(text); err != nil {
		return nil, err
	}
	if bytes.Contains(text, []byte("%TAG")) && tagDirective.Match(text) {
		return nil, errors.New("a %TAG directive is not read")
	}
	says := func(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }
	// Within a string "@" is as harmless as "&", but where "&" would begin an anchor it is an error.
	if bytes.ContainsRune(text, '&') {
		if _, err := yaml.YAMLToJSON(bytes.ReplaceAll(text, []byte("&"), []byte("@"))); says(err, "cannot start any token") {
			return nil, fmt.Errorf("anchors and aliases are not read, %w", err)
		} else if err != nil {
			return nil, err
		}
	}
	converted, err := yaml.YAMLToJSONStrict(text)
	if says(err, "already set in map") {
		err = errors.New("a key is repeated; saves that were joined need a line with --- between them")
	}
	return converted, err
}
