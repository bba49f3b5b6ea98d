package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lastcall-dev/lastcall/hack/manifest"
)

// providePullSecret puts the secret in the agent's namespace, unless it is there, and returns its name.
// NAMESPACE/NAME is copied. A bare NAME is copied from the context's namespace, or else made from
// the credentials that pushed the image.
func providePullSecret(ctx context.Context, client kubernetes.Interface, reference, contextNamespace string, tag name.Tag) (string, error) {
	sourceNamespace, secretName, qualified := strings.Cut(reference, "/")
	if !qualified {
		sourceNamespace, secretName = contextNamespace, reference
	}
	secrets := client.CoreV1().Secrets(manifest.Namespace)
	if _, err := secrets.Get(ctx, secretName, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return secretName, err
	}

	source, err := client.CoreV1().Secrets(sourceNamespace).Get(ctx, secretName, metav1.GetOptions{})
	origin := "the one in namespace " + sourceNamespace
	if apierrors.IsNotFound(err) && !qualified {
		source, err = secretFromDockerLogin(tag.Repository)
		origin = "your docker login to " + tag.RegistryStr()
	}
	if err != nil {
		return "", fmt.Errorf("PULL_SECRET=%s: %w", reference, err)
	}
	if source.Type != corev1.SecretTypeDockerConfigJson && source.Type != corev1.SecretTypeDockercfg {
		return "", fmt.Errorf("PULL_SECRET=%s has type %s: name one made by `kubectl create secret docker-registry`", reference, source.Type)
	}

	if err := createNamespace(ctx, client); err != nil {
		return "", err
	}
	log.Printf("Making the secret %s/%s from %s.", manifest.Namespace, secretName, origin)
	secret := &corev1.Secret{Name: secretName, Type: source.Type, Data: source.Data}
	_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	return secretName, err
}

// createNamespace runs ahead of the manifest, or the first pulls would fail and back off.
func createNamespace(ctx context.Context, client kubernetes.Interface) error {
	if _, err := client.CoreV1().Namespaces().Get(ctx, manifest.Namespace, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return kubectl(ctx, nil, "create", "namespace", manifest.Namespace, "--save-config")
}

func secretFromDockerLogin(repository name.Repository) (*corev1.Secret, error) {
	authenticator, err := authn.DefaultKeychain.Resolve(repository)
	if err != nil {
		return nil, err
	}
	login, err := authenticator.Authorization()
	if err != nil {
		return nil, err
	}
	if login.Password == "" {
		return nil, fmt.Errorf("there is no such secret, and no docker password for %s to make one from: "+
			"create it with `kubectl create secret docker-registry`", repository.RegistryStr())
	}
	config, err := json.Marshal(map[string]map[string]authn.AuthConfig{
		"auths": {repository.RegistryStr(): {Username: login.Username, Password: login.Password}},
	})
	return &corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: config}}, err
}
