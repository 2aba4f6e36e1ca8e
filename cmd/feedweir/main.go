// Appliances and old tools make certificates with negative serial numbers, which curl accepts.
//go:debug x509negativeserial=1

// Feedweir is a caching feed proxy that speaks WebSub both ways.
package main

import "feedweir/cmd/internal/cli"

func main() { cli.Main() }
