package api

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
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
	limit := defaultPage
	if req.query.Has("limit") {
		var err error
		if limit, err = strconv.Atoi(req.query.Get("limit")); err != nil || limit < 1 || limit > maxPage {
			return nil, problem.BadRequest.New("limit must be from 1 to %d", maxPage)
		}
	}
	if cursor := req.query.Get("cursor"); cursor != "" {
		last, ok := strings.CutPrefix(cursor, "c_")
		at := slices.IndexFunc(items, func(item T) bool { return id(item) == last })
		if !ok || at < 0 {
			return nil, problem.InvalidCursor.New("the cursor names no current item; start the list again")
		}
		items = items[at+1:]
	}
	if len(items) <= limit {
		return items, nil
	}
	cursor := "c_" + id(items[limit-1])
	var filter strings.Builder
	for _, name := range []string{"managed", "view"} {
		if value := req.query.Get(name); value != "" {
			fmt.Fprintf(&filter, "&%s=%s", name, url.QueryEscape(value))
		}
	}
	header.Set("X-Next-Cursor", cursor)
	header.Set("Link", fmt.Sprintf(`<?cursor=%s&limit=%d%s>; rel="next"`, url.QueryEscape(cursor), limit, &filter))
	return items[:limit], nil
}
