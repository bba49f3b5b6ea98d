package kube

import (
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const metadataListOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"

var errNoAnswer = errors.New("the API server does not answer")

// listWatch makes an informer's requests, with partial for metadata only. health may be nil.
func (c *Client) listWatch(path, selector string, partial bool, health func(error)) *cache.ListWatch {
	request := func(options metav1.ListOptions) *rest.Request {
		options.FieldSelector = selector
		request := c.request(http.MethodGet, path).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		switch {
		case partial && options.Watch:
			request.SetHeader("Accept", metadataOnly)
		case partial:
			request.SetHeader("Accept", metadataListOnly)
		}
		return request
	}
	report := func(ctx context.Context, err error) {
		if health != nil && ctx.Err() == nil {
			health(err)
		}
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return c.link.outlast(ctx, func() (runtime.Object, error) {
				list, err := request(options).Do(ctx).Get()
				if err != nil {
					report(ctx, err)
				}
				return list, err
			})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			return c.link.outlast(ctx, func() (watch.Interface, error) {
				stream, err := openWatch(ctx, request(options))
				// A server that cannot stream a listing refuses, and the informer then lists.
				if options.SendInitialEvents == nil || !apierrors.IsInvalid(err) {
					report(ctx, err)
				}
				return stream, err
			})
		},
	}
}

// openWatch tells of a timeout or a lost connection, which client-go passes off as a watch with nothing in it.
func openWatch(ctx context.Context, request *rest.Request) (watch.Interface, error) {
	stream, err := request.Watch(ctx)
	if _, open := stream.(*watch.StreamWatcher); err == nil && !open {
		return nil, errNoAnswer
	}
	return stream, err
}
