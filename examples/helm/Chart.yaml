apiVersion: v2
name: alertgate
description: alertgate beside kube-prometheus-stack
version: 0.1.0
