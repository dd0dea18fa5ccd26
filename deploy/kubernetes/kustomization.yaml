apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: loregate

resources:
  - deployment.yaml
  - service.yaml
  - ingress.yaml
  - network-policy.yaml
  - disruption-budget.yaml

images:
  - name: loregate
    newName: registry.example.com/loregate
    newTag: 0.1.0

# Each name gets a hash of its contents, so a change rolls the pods.
configMapGenerator:
  - name: loregate-settings
    files: [loregate.toml]
  # The default tenant's policies, such as [notes.toml].
  - name: loregate-policies
    files: []
