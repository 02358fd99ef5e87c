package operator

import (
	"context"
	"encoding/json"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const finalizer = "example.com/farewell"

// Widget returns an empty Widget of the given name.
func Widget(namespace, name string) *unstructured.Unstructured {
	widget := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget"}}
	widget.SetNamespace(namespace)
	widget.SetName(name)
	return widget
}

func colourOf(widget *unstructured.Unstructured) string {
	colour, _, _ := unstructured.NestedString(widget.Object, "spec", "colour")
	return colour
}

// Setup adds the controller, which keeps each Widget's colour in a ConfigMap, and the two webhooks.
func Setup(manager ctrl.Manager) error {
	manager.GetWebhookServer().Register("/default", &admission.Webhook{Handler: admission.HandlerFunc(paintBlue)})
	manager.GetWebhookServer().Register("/validate", &admission.Webhook{Handler: admission.HandlerFunc(refusePlaid)})
	work := func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		return ctrl.Result{}, client.IgnoreNotFound(reconcileWidget(ctx, manager.GetClient(), request))
	}
	return ctrl.NewControllerManagedBy(manager).For(Widget("", "")).Owns(&corev1.ConfigMap{}).Complete(reconcile.Func(work))
}

func reconcileWidget(ctx context.Context, api client.Client, request ctrl.Request) error {
	widget := Widget(request.Namespace, request.Name)
	if err := api.Get(ctx, request.NamespacedName, widget); err != nil {
		return err
	}
	if widget.GetDeletionTimestamp() != nil {
		controllerutil.RemoveFinalizer(widget, finalizer)
		return api.Update(ctx, widget)
	}
	if controllerutil.AddFinalizer(widget, finalizer) {
		return api.Update(ctx, widget)
	}
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	if _, err := controllerutil.CreateOrPatch(ctx, api, settings, func() error {
		settings.Data = map[string]string{"colour": colourOf(widget)}
		return ctrl.SetControllerReference(widget, settings, api.Scheme())
	}); err != nil {
		return err
	}
	widget.Object["status"] = map[string]any{"observedGeneration": widget.GetGeneration()}
	return api.Status().Update(ctx, widget)
}

func paintBlue(_ context.Context, request admission.Request) admission.Response {
	widget := Widget("", "")
	err := widget.UnmarshalJSON(request.Object.Raw)
	if err == nil && colourOf(widget) == "" {
		err = unstructured.SetNestedField(widget.Object, "blue", "spec", "colour")
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	painted, err := json.Marshal(widget)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, painted)
}

func refusePlaid(_ context.Context, request admission.Request) admission.Response {
	widget := Widget("", "")
	if err := widget.UnmarshalJSON(request.Object.Raw); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	return admission.ValidationResponse(colourOf(widget) != "plaid", "plaid is not a colour")
}
