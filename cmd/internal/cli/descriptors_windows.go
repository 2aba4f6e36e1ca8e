package cli

// connectionBudget is zero, for no limit, as Windows has none on a process's sockets.
func connectionBudget() int { return 0 }
