// Package express is the former name of package fastpath.
package express

import "feedweir/cmd/internal/fastpath"

// Server is fastpath.Server.
type Server = fastpath.Server
