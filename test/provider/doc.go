// Package provider tests the Terraform provider under OpenTofu.
package provider
