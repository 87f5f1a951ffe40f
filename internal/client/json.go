package client

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
)

// WriteJSON writes indented JSON that is safe in a terminal. encoding/json alone
// lets through C1 controls, and the marks that reverse text.
func WriteJSON[T any](w io.Writer, value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, r := range string(text) + "\n" {
		if r == '\n' || unicode.IsPrint(r) {
			fmt.Fprintf(out, "%c", r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	return out.Flush()
}
