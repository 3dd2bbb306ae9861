package catalogue

func wifiRadioInV2(r *Resource) {
	r.field("channel").Range = &Range{0, 196}
	r.field("txpower").Range = &Range{0, 30}
}
