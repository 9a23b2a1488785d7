package hank

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hankloom/hankloom/internal/hank/jsonfile"
)

var paramName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// ParamVariable is the environment variable that holds a param: HANK_PARAM_
// and the name in capitals, with _ for each - and dot.
func ParamVariable(name string) string {
	return "HANK_PARAM_" + strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(name))
}

// ParamValues returns the value of every param: the one given, else its default.
func (h *Hank) ParamValues(given map[string]string) (map[string]string, error) {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := h.Params[name]; !declared {
			faults = append(faults, fmt.Errorf("--param %q: the hank has no such param; %s", name, h.adviseParam(name)))
		} else if strings.ContainsRune(given[name], 0) {
			faults = append(faults, fmt.Errorf("--param %s: a value cannot hold a NUL character; remove it", name))
		}
	}
	values := make(map[string]string, len(h.Params))
	for _, name := range slices.Sorted(maps.Keys(h.Params)) {
		value, ok := given[name]
		param := h.Params[name]
		switch {
		case ok:
			values[name] = value
		case param.Default != nil:
			values[name] = *param.Default
		case param.Description != "":
			faults = append(faults, fmt.Errorf("the param %s (%.200q) is required; add --param %[1]s=VALUE", name, param.Description))
		default:
			faults = append(faults, fmt.Errorf("the param %s is required; add --param %[1]s=VALUE", name))
		}
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return values, nil
}

func (h *Hank) adviseParam(name string) string {
	if len(h.Params) == 0 {
		return "declare it under params, or leave it out"
	}
	return adviseID(name, slices.Sorted(maps.Keys(h.Params)))
}

func (l *loader) checkParams() {
	byVariable := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(l.hank.Params)) {
		at := jsonfile.Member("/params", name)
		variable := ParamVariable(name)
		if !paramName.MatchString(name) {
			l.errorf(at, "%q cannot be part of a variable's name; use the letters A to Z, digits, _ and -", name)
		} else if other, taken := byVariable[variable]; taken {
			l.errorf(at, "this and %q would both be %s; rename one", other, variable)
		}
		byVariable[variable] = name
		if value := l.hank.Params[name].Default; value != nil && strings.ContainsRune(*value, 0) {
			l.errorf(at+"/default", "a value cannot hold a NUL character; remove it")
		}
	}
}
