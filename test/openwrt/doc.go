// Package openwrt tests the packages and the host programs on a booted OpenWrt. Run it with "make e2e-openwrt".
//
// A test judges by what the router does, such as answering DNS or letting SSH in, and never by the API's word alone.
// All tests share one boot, and each starts from the same saved state, so they run one at a time.
package openwrt
