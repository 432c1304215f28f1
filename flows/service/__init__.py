"""The service: deployments, automations and the topology watcher."""
