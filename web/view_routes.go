package web

// viewAPIRoutes need the password as a bearer token.
func (s *Server) viewAPIRoutes() []route { return nil }

// viewPageRoutes need a login.
func (s *Server) viewPageRoutes() []route { return nil }
