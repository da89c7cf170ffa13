package report

import (
	"fmt"
	"unicode"
	"unicode/utf8"
)

// The words that stand for a key which cannot be an argument of its own. They
// are part of how keys are written, and the locate command takes them as flags.
const (
	EscapedKey = "--escaped"
	NullKey    = "--null-key"
)

// maxKeyBytes keeps a key, even with every byte escaped, within the 128 KiB that
// Linux allows one argument.
const maxKeyBytes = 32_000

func quoteKey(key []byte) string { return string(appendKey(nil, key)) }

// appendKey writes a key so that a shell, given that text, hands locate the same
// bytes. It takes the first of these forms that can hold it:
//
//	"user-42"
//	'{"id":1}'
//	--escaped '\x00\x00\x00\x00\x07it\x27s'
func appendKey(dst, key []byte) []byte {
	switch {
	case key == nil:
		return append(dst, NullKey...)
	case len(key) > maxKeyBytes: // the brackets keep a shell from taking its start for the whole
		return fmt.Appendf(dst, "(%d bytes, from %s)", len(key), appendKey(nil, key[:40]))
	}
	quote := quoteFor(key)
	if quote != 0 {
		return append(append(append(dst, quote), key...), quote)
	}
	dst = append(dst, EscapedKey+" '"...)
	for len(key) > 0 {
		r, size := utf8.DecodeRune(key)
		if needsEscape(r) || r == '\'' {
			dst, size = fmt.Appendf(dst, `\x%02x`, key[0]), 1
		} else {
			dst = append(dst, key[:size]...)
		}
		key = key[size:]
	}
	return append(dst, '\'')
}

// quoteFor returns the quotation mark inside which a shell leaves the key as it
// is, or 0 if there is none, or if the key would be taken for a flag.
func quoteFor(key []byte) byte {
	double, single := true, true
	for i, r := range string(key) {
		switch {
		case needsEscape(r), i == 0 && r == '-':
			return 0
		case r == '"', r == '$', r == '`', r == '!':
			double = false
		case r == '\'':
			single = false
		}
	}
	switch {
	case double:
		return '"'
	case single:
		return '\''
	}
	return 0
}

// needsEscape includes the backslash, which some shells read even in single quotes.
func needsEscape(r rune) bool { return r == '\\' || r == utf8.RuneError || !unicode.IsPrint(r) }
