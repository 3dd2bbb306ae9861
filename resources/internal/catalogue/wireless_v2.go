package catalogue

func wifiRadioInV2(r *Resource) {
	r.field("channel").Range = between(0, 196)
	r.field("txpower").Range = between(0, 30)
}
