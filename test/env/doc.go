// Package env tests pravo serve: environments, rights, limits and its stores.
package env
