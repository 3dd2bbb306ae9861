package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// An S3 is a Backend with one object for each key.
type S3 struct {
	client         *s3.Client
	bucket, prefix string
}

// NewS3 finds credentials as the AWS tools do, unless the settings have them.
func NewS3(ctx context.Context, s Settings) (*S3, error) {
	options := []func(*config.LoadOptions) error{config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile)}
	if s.AccessKey != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(s.AccessKey, s.SecretKey, "")))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region, o.UsePathStyle = cmp.Or(o.Region, "us-east-1"), s.PathStyle
		// Many servers other than Amazon's do not know the newer checksums.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		if s.Endpoint != "" {
			o.BaseEndpoint = &s.Endpoint
		}
	})
	return &S3{client, s.Bucket, strings.TrimPrefix(strings.Trim(s.Prefix, "/")+"/", "/")}, nil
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
	case resp != nil && (resp.HTTPStatusCode() == http.StatusPreconditionFailed || resp.HTTPStatusCode() == http.StatusConflict):
		return ErrConflict
	default:
		return fmt.Errorf("s3://%s/%s%s: %w", b.bucket, b.prefix, key, err)
	}
}

// Get implements Backend.
func (b *S3) Get(ctx context.Context, key string) ([]byte, Version, error) {
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.bucket, Key: new(b.prefix + key)})
	if err != nil {
		return nil, "", b.translate(key, err, ErrNotFound)
	}
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	return data, Version(aws.ToString(out.ETag)), err
}

func (b *S3) put(ctx context.Context, key string, data []byte, in s3.PutObjectInput) (Version, error) {
	in.Bucket, in.Key, in.Body = &b.bucket, new(b.prefix+key), bytes.NewReader(data)
	out, err := b.client.PutObject(ctx, &in)
	if err != nil {
		return "", b.translate(key, err, ErrConflict)
	}
	return Version(aws.ToString(out.ETag)), nil
}

// Put implements Backend.
func (b *S3) Put(ctx context.Context, key string, data []byte) (Version, error) {
	return b.put(ctx, key, data, s3.PutObjectInput{})
}

// PutIfAbsent implements Backend.
func (b *S3) PutIfAbsent(ctx context.Context, key string, data []byte) (Version, error) {
	return b.put(ctx, key, data, s3.PutObjectInput{IfNoneMatch: new("*")})
}

// ReplaceIf implements Backend.
func (b *S3) ReplaceIf(ctx context.Context, key string, was Version, data []byte) (Version, error) {
	return b.put(ctx, key, data, s3.PutObjectInput{IfMatch: new(string(was))})
}

// Delete implements Backend.
func (b *S3) Delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.bucket, Key: new(b.prefix + key)})
	return b.translate(key, err, nil)
}

// DeleteIf implements Backend.
func (b *S3) DeleteIf(ctx context.Context, key string, was Version) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.bucket, Key: new(b.prefix + key), IfMatch: new(string(was))})
	return b.translate(key, err, nil)
}

// List implements Backend.
func (b *S3) List(ctx context.Context, folder string) (keys []string, _ error) {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.bucket, Prefix: new(b.prefix + folder), Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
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
