package catalogue

// systemInV2 takes any log_size, since its clients cannot reach log_buffer_size.
func systemInV2(r *Resource) { r.Tidy = nil }

// timeserversInV2 takes any id, and generates the usual ones.
func timeserversInV2(r *Resource) {
	r.NewID = nil
	r.Rules = checkTimeSource
}
