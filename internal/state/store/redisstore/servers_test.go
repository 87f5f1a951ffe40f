package redisstore

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/servers"
)

const (
	clusterSlots     = 16384
	clusterPrimaries = 3
)

// testCluster is a Redis Cluster of three primaries, which fails over after a second of silence.
type testCluster struct {
	// Addresses are those of the first Primaries.
	Addresses []string
	// Primaries are the nodes that began as such.
	Primaries []*servers.RedisServer

	t       testing.TB
	setup   servers.RedisSetup
	busPort string // of the first primary
}

// startCluster starts a cluster with no replicas, and waits until it serves every slot.
func startCluster(t testing.TB, s servers.RedisSetup) *testCluster {
	t.Helper()
	c := &testCluster{t: t, setup: s}
	for i := range clusterPrimaries {
		node := c.join()
		first, past := i*clusterSlots/clusterPrimaries, (i+1)*clusterSlots/clusterPrimaries
		check(t, node.Client.ClusterAddSlotsRange(t.Context(), first, past-1).Err())
		c.Primaries = append(c.Primaries, node)
	}
	for _, node := range c.Primaries {
		node.WaitReady(func() error { return node.Reports("cluster_state:ok", "cluster", "info") })
		c.Addresses = append(c.Addresses, node.Addr)
	}
	return c
}

func (c *testCluster) join() *servers.RedisServer {
	c.t.Helper()
	busPort := strconv.Itoa(servers.FreePort(c.t))
	node := c.setup.Server(c.t, "--cluster-enabled", "yes", "--cluster-port", busPort,
		"--cluster-node-timeout", "1000", "--cluster-replica-validity-factor", "0")
	if len(c.Primaries) == 0 {
		c.busPort = busPort
	} else {
		check(c.t, node.Client.Do(c.t.Context(), "cluster", "meet", "127.0.0.1", c.Primaries[0].Port, c.busPort).Err())
	}
	return node
}

// AddReplica gives primary a replica, and waits until that could take over.
func (c *testCluster) AddReplica(primary *servers.RedisServer) *servers.RedisServer {
	c.t.Helper()
	id, err := primary.Client.Do(c.t.Context(), "cluster", "myid").Text()
	check(c.t, err)
	replica := c.join()
	replica.WaitReady(func() error { return replica.Client.ClusterReplicate(c.t.Context(), id).Err() })
	primary.WaitReplicated(1)
	for _, node := range c.Primaries {
		node.WaitReady(func() error { return node.Reports(replica.Addr, "cluster", "replicas", id) })
	}
	return replica
}

// newCertificate makes a certificate that lasts an hour.
func newCertificate(t testing.TB) *servers.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "alertgate test"},
		IPAddresses: []net.IP{net.ParseIP("127.0.0.1")},
		NotBefore:   time.Now().Add(-time.Minute), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)

	dir := t.TempDir()
	c := &servers.Certificate{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	check(t, os.WriteFile(c.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	check(t, os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	check(t, err)
	c.Config = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	c.Config.RootCAs.AddCert(pair.Leaf)
	return c
}
