package state

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	// s3Attempts holds unless the AWS settings have a number.
	s3Attempts = 5
	// writeID names the metadata by which a conditional write knows its own object.
	writeID = "pravo-write"
)

// s3Limits are needed because the SDK waits on S3 without end.
type s3Limits struct {
	// attempt bounds one request, call all the attempts together, and pause the wait between two.
	attempt, call, pause time.Duration
}

// An S3 is a Backend with one object for each key.
type S3 struct {
	client         *s3.Client
	bucket, prefix string
	limits         s3Limits
}

// NewS3 finds credentials as the AWS tools do, unless the settings have them.
func NewS3(ctx context.Context, s Settings) (*S3, error) {
	return newS3(ctx, s, s3Limits{attempt: 30 * time.Second, call: callWait, pause: 5 * time.Second})
}

func newS3(ctx context.Context, s Settings, limits s3Limits) (*S3, error) {
	options := []func(*config.LoadOptions) error{config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile)}
	if s.AccessKey != "" {
		keys := credentials.NewStaticCredentialsProvider(s.AccessKey, s.SecretKey, s.SessionToken)
		options = append(options, config.WithCredentialsProvider(keys))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(settings, limits.apply, func(o *s3.Options) {
		o.Region, o.UsePathStyle = cmp.Or(o.Region, "us-east-1"), s.PathStyle
		// Many servers other than Amazon's do not know the newer checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if s.Endpoint != "" {
			o.BaseEndpoint = &s.Endpoint
		}
	})
	return &S3{client, s.Bucket, strings.TrimPrefix(strings.Trim(s.Prefix, "/")+"/", "/"), limits}, nil
}

func (l s3Limits) apply(o *s3.Options) {
	if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		o.HTTPClient = client.WithTimeout(l.attempt)
	}
	o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
		r.MaxAttempts = cmp.Or(o.RetryMaxAttempts, s3Attempts)
		r.MaxBackoff = l.pause
	})
	// These are 409s: the request met another, and says nothing of what the key holds.
	o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict", "OperationAborted")
}

// translate turns a missing key into missing. A missing bucket stays an error: it must not read as an empty state.
func (b *S3) translate(key string, err, missing error) error {
	api, _ := errors.AsType[smithy.APIError](err)
	resp, _ := errors.AsType[*smithyhttp.ResponseError](err)
	switch {
	case err == nil:
		return nil
	case api != nil && api.ErrorCode() == "NoSuchKey":
		return missing
	case resp != nil && resp.HTTPStatusCode() == http.StatusPreconditionFailed:
		return ErrConflict
	default:
		return fmt.Errorf("s3://%s/%s%s: %w", b.bucket, b.prefix, key, err)
	}
}

type s3Object struct {
	data    []byte
	version Version
	writeID string
	// written is the time of the write on this machine's clock, or zero if the server does not tell.
	written time.Time
}

func (b *S3) read(ctx context.Context, key string) (s3Object, error) {
	ctx, cancel := context.WithTimeout(ctx, b.limits.call)
	defer cancel()
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.bucket, Key: new(b.prefix + key)})
	if err != nil {
		return s3Object{}, b.translate(key, err, ErrNotFound)
	}
	defer out.Body.Close()
	object := s3Object{version: Version(aws.ToString(out.ETag)), writeID: out.Metadata[writeID]}
	if now, ok := awsmiddleware.GetServerTime(out.ResultMetadata); ok && out.LastModified != nil {
		object.written = time.Now().Add(-now.Sub(*out.LastModified))
	}
	object.data, err = io.ReadAll(out.Body)
	return object, b.translate(key, err, ErrNotFound)
}

// Get implements Backend.
func (b *S3) Get(ctx context.Context, key string) ([]byte, Version, error) {
	object, err := b.read(ctx, key)
	return object.data, object.version, err
}

func (b *S3) put(ctx context.Context, key string, data []byte, in s3.PutObjectInput) (Version, error) {
	ctx, cancel := context.WithTimeout(ctx, b.limits.call)
	defer cancel()
	in.Bucket, in.Key, in.Body = &b.bucket, new(b.prefix+key), bytes.NewReader(data)
	// Amazon needs a checksum under Object Lock retention, but its directory buckets do not take this one.
	if !strings.HasSuffix(b.bucket, "--x-s3") {
		sum := md5.Sum(data)
		in.ContentMD5 = new(base64.StdEncoding.EncodeToString(sum[:]))
	}
	out, err := b.client.PutObject(ctx, &in)
	if err != nil {
		return "", b.translate(key, err, ErrConflict)
	}
	return Version(aws.ToString(out.ETag)), nil
}

// putIf sees through a conflict with itself: the SDK repeats a request whose answer was lost, and the condition then
// fails on the first attempt's object. Equal bytes would prove nothing, as two writers may well send the same.
func (b *S3) putIf(ctx context.Context, key string, data []byte, in s3.PutObjectInput) (Version, error) {
	id := rand.Text()
	in.Metadata = map[string]string{writeID: id}
	version, err := b.put(ctx, key, data, in)
	if !errors.Is(err, ErrConflict) {
		return version, err
	}
	object, err := b.read(ctx, key)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return "", err
	}
	if object.writeID != id {
		return "", ErrConflict
	}
	return object.version, nil
}

// Put implements Backend.
func (b *S3) Put(ctx context.Context, key string, data []byte) (Version, error) {
	return b.put(ctx, key, data, s3.PutObjectInput{})
}

// PutIfAbsent implements Backend.
func (b *S3) PutIfAbsent(ctx context.Context, key string, data []byte) (Version, error) {
	return b.putIf(ctx, key, data, s3.PutObjectInput{IfNoneMatch: new("*")})
}

// ReplaceIf implements Backend.
func (b *S3) ReplaceIf(ctx context.Context, key string, was Version, data []byte) (Version, error) {
	return b.putIf(ctx, key, data, s3.PutObjectInput{IfMatch: new(string(was))})
}

func (b *S3) remove(ctx context.Context, key string, ifMatch *string) error {
	ctx, cancel := context.WithTimeout(ctx, b.limits.call)
	defer cancel()
	in := &s3.DeleteObjectInput{Bucket: &b.bucket, Key: new(b.prefix + key), IfMatch: ifMatch}
	_, err := b.client.DeleteObject(ctx, in)
	return b.translate(key, err, nil)
}

// Delete implements Backend.
func (b *S3) Delete(ctx context.Context, key string) error { return b.remove(ctx, key, nil) }

// DeleteIf implements Backend.
func (b *S3) DeleteIf(ctx context.Context, key string, was Version) error {
	return b.remove(ctx, key, new(string(was)))
}

// List implements Backend.
func (b *S3) List(ctx context.Context, folder string) (keys []string, _ error) {
	in := &s3.ListObjectsV2Input{Bucket: &b.bucket, Prefix: new(b.prefix + folder), Delimiter: new("/")}
	pages := s3.NewListObjectsV2Paginator(b.client, in)
	for pages.HasMorePages() {
		pageCtx, cancel := context.WithTimeout(ctx, b.limits.call)
		page, err := pages.NextPage(pageCtx)
		cancel()
		if err != nil {
			return nil, b.translate(folder, err, nil)
		}
		for _, object := range page.Contents {
			if key := strings.TrimPrefix(aws.ToString(object.Key), b.prefix); key != folder {
				keys = append(keys, key)
			}
		}
	}
	return keys, nil
}
