package provider

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/client"
)

// reportFaults puts each fault on its attribute.
func (s *served) reportFaults(diags *diag.Diagnostics, config values, faults resources.Invalid) {
	for _, fault := range faults {
		name, index, indexed := strings.Cut(strings.TrimSuffix(fault.Field, "]"), "[")
		if !config.has(name) && config.has(name+"_wo") {
			name += "_wo"
		}
		detail := strings.TrimSpace(fault.Field+" "+fault.Message) + "."
		if !slices.ContainsFunc(s.allAttributes, func(a attribute) bool { return a.name == name }) {
			diags.AddError("Invalid "+s.name, detail)
			continue
		}
		at := path.Empty()
		for part := range strings.SplitSeq(name, ".") {
			at = at.AtName(part)
		}
		if i, err := strconv.Atoi(index); indexed && err == nil {
			at = at.AtListIndex(i)
		}
		diags.AddAttributeError(at, "Invalid "+name, detail)
	}
}

// reportError reports an error from a kind.
func (s *served) reportError(diags *diag.Diagnostics, doing string, config values, err error) {
	if faults := faultsOf(err); faults != nil && config != nil {
		s.reportFaults(diags, config, faults)
		return
	}
	diags.AddError(doing+" "+s.name, explain(err))
}

func faultsOf(err error) resources.Invalid {
	faults, _ := errors.AsType[resources.Invalid](err)
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		for _, e := range refusal.Errors {
			faults.Add(e.Field, resources.Code(e.Code), "%s", e.Message)
		}
	}
	return faults
}

// explain adds what to do, where the router's own message cannot know.
func explain(err error) string {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		return err.Error()
	}
	return strings.TrimSpace(err.Error() + "\n\n" + adviceOn(refusal))
}

func adviceOn(refusal *client.Error) string {
	switch refusal.Code {
	case "invalid_token", "unauthorized":
		return `Set token or UAPI_TOKEN to what "uapi token create" prints on the router.`
	case "insufficient_scope":
		return "Use a token that has it: uapi token create --name NAME --scope " +
			strings.Join(refusal.MissingScopes, " --scope ")
	case "locked":
		return `See "uapictl status" for who holds the router, and try again.`
	case "confirm_window_closed":
		return `The router has rolled this run back. Run "apply -refresh-only" before the next plan.`
	case "outside_confirm_window":
		return `Give "uapictl guard" a --resource for the package, such as raw:NAME, beside --resource '*'.`
	default:
		return ""
	}
}

// withAdviceOnOrder is for a delete that other sections stand in the way of.
func withAdviceOnOrder(err error) error {
	if faultsOf(err) == nil {
		return err
	}
	return fmt.Errorf("%w\n\nTerraform deletes before it updates. If this run also mends those sections, "+
		`apply it under "uapictl guard", or mend them in an apply of their own first`, err)
}

// isNotFound is false of a 404 that is not uapi's: a wrong server must not empty the state.
func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == http.StatusNotFound && refusal.Code != ""
}

func orMissing(err error, keys values) error {
	if err != nil {
		return err
	}
	var named []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if keys.has(key) {
			named = append(named, fmt.Sprintf(" with %s %s", key, toJSON(keys[key])))
		}
	}
	return fmt.Errorf("the router has none%s", strings.Join(named, " and"))
}

// addWarnings passes on what the headers of an answer say beside its success.
func addWarnings(diags *diag.Diagnostics, header http.Header) {
	if header.Get("X-Reload-Status") == "unverified" {
		diags.AddWarning("The reload did not finish",
			"The change is committed, but its reload was still running. See the router's log.")
	}
	for _, warning := range header.Values("X-Reload-Warning") {
		diags.AddWarning("A service does not follow this change", warning+".")
	}
	if header.Get("X-Confirm-Token") == "" {
		for _, warning := range header.Values("X-Mgmt-Path-Warning") {
			diags.AddWarning("This change touches your way in",
				warning+`. Under "uapictl guard", a lockout is rolled back.`)
		}
	}
	for _, pkg := range header.Values("X-Uci-Pending") {
		diags.AddWarning("Uncommitted changes on the router",
			`Services also see what "uci changes `+pkg+`" lists. Commit or revert it.`)
	}
	for _, pkg := range header.Values("X-Uci-Override") {
		diags.AddWarning("A package is overridden on the router",
			"Services read /var/run/uci/"+pkg+" in place of what is managed here.")
	}
}
