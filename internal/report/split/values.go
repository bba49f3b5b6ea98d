package split

import (
	"fmt"
	"unicode/utf8"
)

// maxValues has room for the largest Reclaim as JSON, where a member counts twice.
const maxValues = 250_000

// CheckValues refuses YAML or JSON with too many values, since a parser spends hundreds of bytes on each, however short.
// It counts the punctuation that a value needs. That in strings counts too, so no quoting can hide a value.
func CheckValues(text []byte) error {
	values := 0
	for i, c := range text {
		// YAML has line breaks beyond ASCII.
		beforeBlank := i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf
		switch c {
		case ',', '[', '{', '?':
			values++
		case '-', ':':
			// Otherwise these are part of a word, such as a time, unless a quoted key has just ended.
			if beforeBlank || i > 0 && c == ':' && (text[i-1] == '"' || text[i-1] == '\'') {
				values++
			}
		}
	}
	if values > maxValues {
		return fmt.Errorf("an item is over the limit of %d values", maxValues)
	}
	return nil
}
