package provider

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/uapi/uapi/uapi/client"
)

// liveSources are the data sources that have no resource.
func liveSources() []source {
	str, num := tftypes.String, tftypes.Number
	return []source{
		leases("uapi_dhcp_leases", "/dhcp/leases", "The router's DHCPv4 leases.",
			output("mac", str, "MAC address."),
			output("ip", str, "Address."),
			output("hostname", str, "Name that the host gave."),
			output("duid", str, "Client id."),
			output("expires_at", num, "Epoch seconds, or 0 for never."),
		),
		leases("uapi_dhcp_leases6", "/dhcp/leases6", "The router's DHCPv6 leases, one for each address or prefix.",
			output("duid", str, "Client id."),
			output("iaid", str, "Association id."),
			output("hostname", str, "Name that the host gave."),
			output("interface", str, "Device."),
			output("ia_type", str, "IA_NA or IA_PD."),
			output("ip", str, "Address."),
			output("prefix_length", num, "128 for an address."),
			output("expires_at", num, "Epoch seconds, or -1 for never."),
		),
		report("uapi_healthz", "The daemon's health. A degraded router is no error.", health,
			output("status", str, "ok or degraded."),
			output("version", str, "The daemon's release."),
			output("checks", stringMap, "Each check's result."),
			output("errors", stringList, "Why it is degraded."),
		),
		report("uapi_whoami", "The token in use.", func(x *exchange) (document, error) { return x.get(whoamiPath) },
			output("token_id", str, "Its name."),
			output("scopes", stringList, "What it may do."),
			output("source_ip", str, "Where the router sees you."),
			output("allowed_cidrs", stringList, "Sources that may use it."),
			output("expires_at", num, "Epoch seconds."),
		),
	}
}

func health(x *exchange) (d document, err error) {
	d, err = x.get("/healthz")
	refusal, refused := errors.AsType[*client.Error](err)
	degraded := refused && refusal.Status == http.StatusServiceUnavailable
	if degraded && json.Unmarshal([]byte(refusal.Body), &d) == nil {
		return d, nil
	}
	return d, err
}

// report is a source whose attributes are the members of one answer.
func report(name, doc string, get func(*exchange) (document, error), attributes ...attribute) source {
	return source{
		name: name,
		schema: func() schema.Schema {
			return schema.Schema{Description: doc, Attributes: dataAttributes(attributes, nil, "")}
		},
		look: func(x *exchange, _ values, typ tftypes.Type) (values, error) {
			d, err := get(x)
			return flatten(document{"all": d.encode()}.value("all", typ)), err
		},
	}
}

func leases(name, collection, doc string, attributes ...attribute) source {
	s := report(name, doc, func(x *exchange) (document, error) {
		all, err := x.list(collection)
		if err != nil {
			return nil, err
		}
		data, err := json.Marshal(append([]document{}, all...))
		return document{"leases": data}, err
	})
	s.schema = func() schema.Schema {
		lease := schema.NestedAttributeObject{Attributes: dataAttributes(attributes, nil, "")}
		return schema.Schema{Description: doc, Attributes: map[string]schema.Attribute{
			"leases": schema.ListNestedAttribute{Computed: true, NestedObject: lease},
		}}
	}
	return s
}
