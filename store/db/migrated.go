package db

// Migrated reports whether the migration with a name has finished.
func Migrated(r Reader, name string) (bool, error) {
	state, err := OrZero(migrations.Get(r, "migration/"+name))
	return state.Done, err
}
