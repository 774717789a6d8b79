package call

import "strings"

// madeText is text that code builds. Printing it makes none of its parts inert, since they may have other uses.
func madeText(w word) value { return value{word: w.computed(w.text), known: true} }

// fill puts values in place of a format's placeholders, "%s" or else "{}", in order.
func (c *coder) fill(format word, values []item) value {
	var b builder
	start, placeholder := 0, "{}"
	if strings.Contains(format.text, "%s") {
		placeholder = "%s"
	}
	for _, each := range values {
		at := strings.Index(format.text[start:], placeholder)
		if at < 0 || !c.spend(len(each.text)+1) {
			break
		}
		b.add(c.slice(format, start, start+at))
		b.add(each.word)
		start += at + len(placeholder)
	}
	b.add(c.rest(format, start))
	return madeText(b.word())
}

// elements returns those of a list, or else the value itself.
func (v value) elements() []item {
	if v.items == nil {
		return []item{{value: v}}
	}
	return v.items
}

// glue joins a list with a separator. Python names the separator first, and JavaScript the list.
func (c *coder) glue(separator, list value) value {
	if separator.items != nil {
		separator, list = list, separator
	}
	if !separator.known || len(list.items) == 0 || !c.spend(len(list.items)*(len(separator.text)+wordCost)) {
		return c.unknown("$", list.from)
	}
	words := make([]word, len(list.items))
	for i, each := range list.items {
		words[i] = each.word
	}
	joined := join(words, separator.text)
	c.spend(len(joined.text))
	return madeText(joined)
}
