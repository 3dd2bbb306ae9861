package api

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/uapi/uapi/uapi/internal/problem"
)

const (
	defaultPage = 100
	maxPage     = 500
)

// paginate returns the page of items that req asks for, and adds to header the way to the next.
func paginate[T any](req *request, items []T, id func(T) string, header http.Header) ([]T, error) {
	from, to, err := pageBounds(req, len(items), func(i int) string { return id(items[i]) }, header)
	return items[from:to], err
}

// pageBounds does the work of paginate, which is compiled again for each type.
func pageBounds(req *request, count int, id func(int) string, header http.Header) (from, to int, err error) {
	limit := defaultPage
	if req.query.Has("limit") {
		if limit, err = strconv.Atoi(req.query.Get("limit")); err != nil || limit < 1 || limit > maxPage {
			return 0, 0, problem.BadRequest.New("limit must be from 1 to %d", maxPage)
		}
	}
	if cursor := req.query.Get("cursor"); cursor != "" {
		last, ok := strings.CutPrefix(cursor, "c_")
		at := 0
		for at < count && id(at) != last {
			at++
		}
		if !ok || at == count {
			return 0, 0, problem.InvalidCursor.New("the cursor names no current item; start the list again")
		}
		from = at + 1
	}
	to = from + limit
	if to >= count {
		return from, count, nil
	}
	cursor := "c_" + id(to-1)
	var filter strings.Builder
	for _, name := range []string{"managed", "view"} {
		if value := req.query.Get(name); value != "" {
			fmt.Fprintf(&filter, "&%s=%s", name, url.QueryEscape(value))
		}
	}
	header.Set("X-Next-Cursor", cursor)
	header.Set("Link", fmt.Sprintf(`<?cursor=%s&limit=%d%s>; rel="next"`, url.QueryEscape(cursor), limit, &filter))
	return from, to, nil
}
