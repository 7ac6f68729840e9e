# Makes this folder a Helm 4 plugin: helm plugin install FOLDER, then --post-renderer evenkeel.
apiVersion: v1
type: postrenderer/v1
name: evenkeel
version: 0.2.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: node
      args: ['${HELM_PLUGIN_DIR}/dist/evenkeel.js', render]
