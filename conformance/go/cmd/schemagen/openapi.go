package main

import (
	"encoding/json"
	"fmt"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
)

// published holds the parts of an OpenAPI schema that reflection cannot see.
type published struct {
	Properties map[string]published `json:"properties"`
	Items      *published           `json:"items"`
	Values     *published           `json:"additionalProperties"`
	Required   []string             `json:"required"`
	Enum       json.RawMessage      `json:"enum"`
	Default    json.RawMessage      `json:"default"`
	ListType   string               `json:"x-kubernetes-list-type"`
	ListKeys   []string             `json:"x-kubernetes-list-map-keys"`
	MapType    string               `json:"x-kubernetes-map-type"`
	Unions     json.RawMessage      `json:"x-kubernetes-unions"`
}

// fetchSchemas gathers the schemas of every group version that the server offers, by name.
func fetchSchemas(kubeconfig string) (map[string]published, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	paths, err := client.OpenAPIV3().Paths()
	if err != nil {
		return nil, err
	}
	var document struct {
		Components struct {
			Schemas map[string]published `json:"schemas"`
		} `json:"components"`
	}
	for path, groupVersion := range paths {
		body, err := groupVersion.Schema("application/json")
		if err == nil {
			// Decoding into a filled map adds to it.
			err = json.Unmarshal(body, &document)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return document.Components.Schemas, nil
}
