package connect

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

const (
	globalRegion = "aws-global" // STS has an endpoint there, and MSK has none
	userAgent    = "keyplace"
)

var regionName = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)?-(north|south|east|west|central)[a-z]*-\d+$`)

// An iamMechanism logs in to MSK with a presigned request, in the two forms of AWS's aws-msk-iam-auth.
// franz-go has the first, but does not find the region in a profile.
type iamMechanism struct {
	name        string // AWS_MSK_IAM or OAUTHBEARER
	credentials aws.CredentialsProvider
	region      string // for a broker whose name has none
}

// iam takes aws-msk-iam-auth's JAAS options. Unlike it, it does not fall
// back on the default identity when the profile or role that they name fails.
func (s settings) iam(ctx context.Context, name string, jaas settings) (sasl.Mechanism, error) {
	options := []func(*config.LoadOptions) error{
		config.WithSharedConfigProfile(jaas["awsProfileName"]),
		config.WithDefaultRegion(cmp.Or(regionOf(s["bootstrap.servers"]), globalRegion)),
		config.WithLogger(logging.Nop{}),
	}
	if jaas["awsShouldUseFips"] == "true" {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	sdk, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("reading AWS's settings: %w", err)
	}
	mechanism := iamMechanism{name: name, credentials: sdk.Credentials, region: sdk.Region}
	if jaas["awsRoleArn"] != "" && jaas["awsProfileName"] == "" { // given both, Java is the profile
		mechanism.credentials = assumeRole(sdk, jaas)
	}
	// The first credentials may wait for a person to type a code, for longer than a broker is given.
	ctx, cancel := context.WithTimeout(ctx, processcreds.DefaultTimeout)
	defer cancel()
	_, err = mechanism.keys(ctx)
	return mechanism, err
}

func assumeRole(sdk aws.Config, jaas settings) aws.CredentialsProvider {
	sdk.Region = cmp.Or(jaas["awsStsRegion"], sdk.Region)
	if id := jaas["awsRoleAccessKeyId"]; id != "" {
		sdk.Credentials = credentials.NewStaticCredentialsProvider(id, jaas["awsRoleSecretAccessKey"], jaas["awsRoleSessionToken"])
	}
	role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(sdk), jaas["awsRoleArn"], func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(jaas["awsRoleSessionName"], "aws-msk-iam-auth") // Java's, which a trust policy may require
		o.Duration = time.Hour                                                     // Java's too, by leaving it to STS
		if id := jaas["awsRoleExternalId"]; id != "" {
			o.ExternalID = &id
		}
	})
	return aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

// regionOf returns the last label of a host's name that is a region, or "". An earlier one may be the cluster's name.
func regionOf(host string) string {
	for _, label := range slices.Backward(strings.Split(strings.ToLower(host), ".")) {
		if regionName.MatchString(label) {
			return label
		}
	}
	return ""
}

func (m iamMechanism) Name() string { return m.name }

func (m iamMechanism) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, err
	}
	region := cmp.Or(regionOf(host), m.region)
	if region == globalRegion {
		return nil, nil, fmt.Errorf("%s does not show its AWS region: set AWS_REGION", host)
	}
	if m.name == "OAUTHBEARER" {
		host = "kafka." + region + ".amazonaws.com"
	}
	signed, err := m.presign(ctx, host, region)
	if err != nil {
		return nil, nil, err
	}

	if m.name == "OAUTHBEARER" {
		token := base64.RawURLEncoding.EncodeToString([]byte(signed.String() + "&User-Agent=" + userAgent))
		return oauth.Auth{Token: token}.AsMechanism().Authenticate(ctx, address)
	}
	fields := map[string]string{"version": "2020_10_22", "host": host, "user-agent": userAgent}
	for name, values := range signed.Query() {
		fields[strings.ToLower(name)] = values[0]
	}
	message, err := json.Marshal(fields)
	return iamSession{}, message, err
}

func (m iamMechanism) keys(ctx context.Context) (aws.Credentials, error) {
	keys, err := m.credentials.Retrieve(ctx)
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok { // it may quote the keys
		return keys, errors.New("getting AWS credentials: the profile's credential_process failed, or printed something else")
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // STS may go on to quote the request, with its token
		return keys, fmt.Errorf("getting AWS credentials: %s", cause)
	}
	return keys, nil
}

// presign signs a request that is never sent: the broker checks the signature.
func (m iamMechanism) presign(ctx context.Context, host, region string) (*url.URL, error) {
	keys, err := m.keys(ctx)
	if err != nil {
		return nil, err
	}
	request := &http.Request{
		Method: http.MethodGet,
		URL:    &url.URL{Scheme: "https", Host: host, Path: "/", RawQuery: "Action=kafka-cluster%3AConnect&X-Amz-Expires=900"},
	}
	emptyBody := fmt.Sprintf("%x", sha256.Sum256(nil))
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, keys, request, emptyBody, "kafka-cluster", region, time.Now())
	if err != nil {
		return nil, err
	}
	return url.Parse(signed)
}

// iamSession ends at the broker's first answer. A refusal comes as an error code, before it.
type iamSession struct{}

func (iamSession) Challenge([]byte) (done bool, reply []byte, err error) { return true, nil, nil }
