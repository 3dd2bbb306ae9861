package procd

import (
	"reflect"
	"testing"
)

func TestParseStatus(t *testing.T) {
	for output, want := range map[string]*Status{
		"inactive\n":                 {Standing: Stopped},
		"active with no instances\n": {Standing: Started},
		"running\n":                  {Standing: Started, Live: 1},
		"a complaint\nrunning\n":     {Standing: Started, Live: 1},
		"running (2/3)\n":            {Standing: Started, Live: 2, Dead: 1},
		"not running\n":              {Standing: Started, Dead: 1},
		"":                           nil,
		"2/3":                        nil,
		"running (since noon)":       nil,
		"Syntax: /etc/init.d/x [command]\n\nAvailable commands:\n\tstart\tStart the service\n": nil,
	} {
		got, ok := ParseStatus(output)
		if ok != (want != nil) || ok && !reflect.DeepEqual(got, *want) {
			t.Errorf("%q: got %+v, %v, want %+v", output, got, ok, want)
		}
	}
}

func TestParseList(t *testing.T) {
	const answer = `{"idle": {}, "mixed": {"instances": {
		"b":        {"running": true, "pid": 31, "respawn": {"timeout": 5}},
		"a":        {"running": true, "pid": 7},
		"waiting":  {"running": false, "exit_code": 0, "respawn": {"timeout": 5}},
		"hung_up":  {"running": false, "exit_code": 129, "respawn": {"timeout": 5}},
		"given_up": {"running": false, "exit_code": 2},
		"ran_once": {"running": false, "exit_code": 0}}}}`
	for name, want := range map[string]*Status{
		"idle":    {Standing: Started, Exact: true},
		"mixed":   {Standing: Started, Exact: true, Live: 2, Dead: 3, HungUp: 1, PIDs: []int{7, 31}},
		"stopped": nil,
	} {
		got, held := parseList([]byte(answer), name)
		if held != (want != nil) || held && !reflect.DeepEqual(got, *want) {
			t.Errorf("%s: got %+v, %v, want %+v", name, got, held, want)
		}
	}
}
