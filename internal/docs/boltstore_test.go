package docs_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	"go.etcd.io/bbolt"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirstore"
)

// BoltValues keeps a record for each client: when it expires, in 8 bytes of
// Unix seconds, and then its value.
type BoltValues struct{ DB *bbolt.DB }

var boltBucket = []byte("weir")

// prefix has one length, so no name is too long for a key or begins another.
func prefix(limiter string) []byte {
	digest := sha256.Sum256([]byte(limiter))
	return digest[:]
}

func (v BoltValues) Update(ctx context.Context, key weir.StoreKey, change func([]byte, time.Time) weirstore.Write) error {
	tx, err := v.DB.Begin(true)
	if err != nil {
		return errors.Join(weir.ErrNotApplied, err)
	}
	defer func() { _ = tx.Rollback() }() // does nothing after Commit
	bucket, err := tx.CreateBucketIfNotExists(boltBucket)
	if err = errors.Join(err, ctx.Err()); err != nil { // the wait for the lock may have been long
		return errors.Join(weir.ErrNotApplied, err)
	}
	id := append(prefix(key.Limiter), key.Client[:]...)
	record := bucket.Get(id) // valid only until the transaction ends
	switch write := change(record[min(8, len(record)):], time.Now()); {
	case write.Delete:
		err = bucket.Delete(id)
	case write.Value != nil:
		expires := binary.BigEndian.AppendUint64(nil, uint64(write.Expires.Unix()))
		err = bucket.Put(id, append(expires, write.Value...))
	default:
		return nil // without a commit, nothing waits for the disk
	}
	if err != nil {
		return errors.Join(weir.ErrNotApplied, err)
	}
	return tx.Commit() // if this fails, the write may still be on the disk
}

func (v BoltValues) Clear(_ context.Context, limiter string) error {
	return v.remove(prefix(limiter), func([]byte) bool { return true })
}

// Sweep deletes the records that expired before now.
func (v BoltValues) Sweep(now time.Time) error {
	return v.remove(nil, func(record []byte) bool {
		return len(record) < 8 || int64(binary.BigEndian.Uint64(record)) < now.Unix()
	})
}

func (v BoltValues) remove(prefix []byte, matches func(record []byte) bool) error {
	return v.DB.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(boltBucket)
		if err != nil {
			return err
		}
		var ids [][]byte // deleting under a cursor can make it skip keys
		cursor := bucket.Cursor()
		for id, record := cursor.Seek(prefix); id != nil && bytes.HasPrefix(id, prefix); id, record = cursor.Next() {
			if matches(record) {
				ids = append(ids, id)
			}
		}
		for _, id := range ids {
			err = errors.Join(err, bucket.Delete(id))
		}
		return err
	})
}
