#Lifecycle: {
	create_before_destroy?: bool
	prevent_destroy?:       bool
	ignore_changes?: [...string]
	refresh?: "always" | "never" | =~"^[0-9]+(ms|s|m|h|d)$"
}
