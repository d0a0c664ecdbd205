package main

import weir "github.com/weir/weir/core"

// storeOptions says where the counts are kept. With no weir.WithStore that is in
// memory, so a restart forgets them, and Weir warns of it for each monthly budget.
func storeOptions() []weir.Option { return nil }
