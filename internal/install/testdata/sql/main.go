package main

import (
	"fmt"
	"strings"

	weirsql "github.com/weir/weir/sql"
)

// The module brings no driver. Installing the command tries it with one.
func main() {
	fmt.Println(weirsql.Postgres, strings.Contains(weirsql.Schema(weirsql.Postgres, "budgets"), `"budgets"`))
}
