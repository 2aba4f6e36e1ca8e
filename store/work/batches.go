package work

import "context"

// Batches calls step until it reports that a long job is done. Each step must
// commit its progress along with its changes, so that the job resumes after a
// kill. A Task whose Do calls Batches does the resuming.
func Batches(ctx context.Context, step func(context.Context) (done bool, err error)) error {
	for ctx.Err() == nil {
		done, err := step(ctx)
		if done || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
