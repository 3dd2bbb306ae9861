package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Kinds see these beside a resource's attributes. Terraform keeps them, and does not show them.
const (
	// anonymousSum is the sum of a section's content while it was anonymous. It is kept
	// after the adoption, which a rollback can undo.
	anonymousSum = "anonymous_sum_1"
	// removedOptions are still watched after they have left the configuration, as a rollback can bring them back.
	removedOptions = "removed_options_1"
	// destroying is set by the plan of a destroy. A delete without it is the first half of a replacement.
	destroying = "destroying_1"
)

var privateTypes = map[string]tftypes.Type{
	anonymousSum:   tftypes.String,
	removedOptions: stringList,
	destroying:     tftypes.Bool,
}

type private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func loadPrivate(ctx context.Context, p private, state values) values {
	for key, typ := range privateTypes {
		data, _ := p.GetKey(ctx, key)
		state[key] = document{key: data}.value(key, typ)
	}
	return state
}

func storePrivate(ctx context.Context, p private, state values) (diags diag.Diagnostics) {
	for key := range privateTypes {
		if state.has(key) {
			diags.Append(p.SetKey(ctx, key, toJSON(state[key]))...)
		}
	}
	return diags
}
