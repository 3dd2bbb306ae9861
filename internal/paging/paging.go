// Package paging follows the pages of the router API's lists, for every host program.
//
// It owns the cursor. It must not know how a request is sent, or what a page holds.
package paging

import (
	"net/http"
	"net/url"
	"strings"
)

// Walk calls read with the path of each page of a list, in order, until the last one or an error.
// read fetches the page, and returns the header of its answer.
func Walk(list string, read func(page string) (http.Header, error)) error {
	separator := "?"
	if strings.Contains(list, "?") {
		separator = "&"
	}
	page := list
	for {
		header, err := read(page)
		if err != nil {
			return err
		}
		cursor := header.Get("X-Next-Cursor")
		if cursor == "" {
			return nil
		}
		page = list + separator + "cursor=" + url.QueryEscape(cursor)
	}
}
