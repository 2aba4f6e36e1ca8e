package web

// eventAPIRoutes need the password as a bearer token.
func (s *Server) eventAPIRoutes() []route { return nil }

// eventPageRoutes need a login.
func (s *Server) eventPageRoutes() []route { return nil }

// selfGuardedRoutes check their own credentials.
func (s *Server) selfGuardedRoutes() []route { return nil }
