package pattern

import "unicode/utf8"

// A class is a set of characters: a bit for each of ASCII, and one more for all the others.
type class [utf8.RuneSelf/8 + 1]byte

func (c *class) has(char rune) bool {
	char = min(char, utf8.RuneSelf)
	return c[char/8]&(1<<(char%8)) != 0
}

func span(first, last byte) class {
	var c class
	for char := first; char <= last; char++ {
		c[char/8] |= 1 << (char % 8)
	}
	return c
}

func anyOf(chars string) class {
	var c class
	for _, char := range []byte(chars) {
		c = c.or(span(char, char))
	}
	return c
}

func (c class) or(other class) class {
	for i := range c {
		c[i] |= other[i]
	}
	return c
}

func (c class) negated() class {
	for i := range c {
		c[i] = ^c[i]
	}
	return c
}
