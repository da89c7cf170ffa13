package connect

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

// These tests have met no AWS: only the mocks here, with instance metadata turned off by TestMain.

var awsAccounts = map[string]struct{ secret, token string }{
	"ENV":     {"hunter-env", ""},
	"PROFILE": {"hunter-profile", ""},
	"JAAS":    {"hunter-jaas", ""},
	"ROLE":    {"hunter-role", "hunter+token/="},
}

// checkSignature is Signature Version 4, written from AWS's reference and not with its SDK.
// It returns who signed, as "ID region".
func checkSignature(canonicalRequest, credential, date, token, service, signature string) (string, error) {
	id, scope, _ := strings.Cut(credential, "/")
	parts, account := strings.Split(scope, "/"), awsAccounts[id]
	key := []byte("AWS4" + account.secret)
	for _, text := range append(parts, fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256([]byte(canonicalRequest)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	if fmt.Sprintf("%x", key) != signature || token != account.token || parts[2] != service {
		return "", errors.New("the signature does not match")
	}
	return id + " " + parts[1], nil
}

func checkPresigned(host string, query url.Values) (string, error) {
	if query.Get("Action") != "kafka-cluster:Connect" || query.Get("X-Amz-Expires") != "900" {
		return "", errors.New("not a request to connect")
	}
	signed := maps.Clone(query)
	signed.Del("X-Amz-Signature")
	signed.Del("User-Agent")
	canonical := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", strings.ReplaceAll(signed.Encode(), "+", "%20"), host, sha256.Sum256(nil))
	return checkSignature(canonical, query.Get("X-Amz-Credential"), query.Get("X-Amz-Date"), query.Get("X-Amz-Security-Token"), "kafka-cluster", query.Get("X-Amz-Signature"))
}

// checkIAMMessage checks AWS_MSK_IAM's message to a broker.
func checkIAMMessage(host, message string) (string, error) {
	var fields map[string]string
	err := json.Unmarshal([]byte(message), &fields)
	if err != nil || fields["version"] != "2020_10_22" || fields["host"] != host || fields["user-agent"] == "" {
		return "", errors.New("not a message for this broker")
	}
	query := url.Values{}
	for name := range strings.FieldsSeq("Action X-Amz-Algorithm X-Amz-Credential X-Amz-Date X-Amz-Expires X-Amz-Security-Token X-Amz-SignedHeaders X-Amz-Signature") {
		if value, ok := fields[strings.ToLower(name)]; ok {
			query.Set(name, value)
		}
	}
	return checkPresigned(host, query)
}

// checkIAMToken checks OAUTHBEARER's.
func checkIAMToken(_, message string) (string, error) {
	token := strings.TrimSuffix(strings.TrimPrefix(message, "n,,\x01auth=Bearer "), "\x01\x01")
	decoded, decodeErr := base64.RawURLEncoding.DecodeString(token)
	u, err := url.Parse(string(decoded))
	if decodeErr != nil || err != nil || !u.Query().Has("User-Agent") {
		return "", errors.New("not a token")
	}
	signer, err := checkPresigned(u.Host, u.Query())
	if _, region, _ := strings.Cut(signer, " "); err == nil && u.Host != "kafka."+region+".amazonaws.com" {
		return "", errors.New("not a token for MSK")
	}
	return signer, err
}

var iamForms = []struct {
	mechanism, handler string
	check              func(host, message string) (signer string, err error)
}{
	{"AWS_MSK_IAM", "sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler", checkIAMMessage},
	{"OAUTHBEARER", "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler", checkIAMToken},
}

// The two messages were recorded from aws-msk-iam-auth 2.4.0, less the token's long user agent.
func TestTheMockTakesWhatAWSsOwnLibrarySends(t *testing.T) {
	const (
		host    = "b-1.c.kafka.eu-west-1.amazonaws.com"
		message = `{"x-amz-date":"20270102T152900Z","x-amz-signedheaders":"host","x-amz-signature":"fd1ce7a9e3c51d4526a1f182865211c297249bef21a5e405dd41908bc958346a",` +
			`"host":"b-1.c.kafka.eu-west-1.amazonaws.com","action":"kafka-cluster:Connect","x-amz-expires":"900","x-amz-security-token":"hunter+token/=",` +
			`"version":"2020_10_22","x-amz-algorithm":"AWS4-HMAC-SHA256","x-amz-credential":"ROLE/20270102/eu-west-1/kafka-cluster/aws4_request","user-agent":"java"}`
		presigned = "https://kafka.eu-west-1.amazonaws.com?Action=kafka-cluster%3AConnect&X-Amz-Security-Token=hunter%2Btoken%2F%3D&X-Amz-Algorithm=AWS4-HMAC-SHA256" +
			"&X-Amz-Date=20270102T152900Z&X-Amz-SignedHeaders=host&X-Amz-Expires=900&X-Amz-Credential=ROLE%2F20270102%2Feu-west-1%2Fkafka-cluster%2Faws4_request" +
			"&X-Amz-Signature=001042931a3f2c6bb861030a22b42374fd5bb924c1f7fef293b8edaa95f9f07d&User-Agent=aws-msk-iam-auth"
	)
	for date, wantError := range map[string]string{"152900Z": "", "152901Z": "does not match"} {
		_, err := checkIAMMessage(host, strings.Replace(message, "152900Z", date, 1))
		expect(t, "the message at "+date, err, wantError)
		_, err = checkIAMToken(host, base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(presigned, "152900Z", date, 1))))
		expect(t, "the token at "+date, err, wantError)
	}
}

var authorizationHeader = regexp.MustCompile(`Credential=(\S+), SignedHeaders=(\S+), Signature=(\S+)`)

// mockSTS gives the keys of ROLE to the one call that it wants: the signer, region, role, session name and external id.
// AWS_ENDPOINT_URL would not do to name it: the SDK ignores that for a profile's role.
func mockSTS(t *testing.T, wantCall string) {
	t.Setenv("AWS_ENDPOINT_URL_STS", serve(t, nil, func(w http.ResponseWriter, r *http.Request) {
		body, header := must(io.ReadAll(r.Body)), authorizationHeader.FindStringSubmatch(r.Header.Get("Authorization"))
		r.Header.Set("Host", r.Host)
		var headers strings.Builder
		for name := range strings.SplitSeq(header[2], ";") {
			fmt.Fprintf(&headers, "%s:%s\n", name, r.Header.Get(name))
		}
		canonical := fmt.Sprintf("POST\n/\n\n%s\n%s\n%x", &headers, header[2], sha256.Sum256(body))
		signer, err := checkSignature(canonical, header[1], r.Header.Get("X-Amz-Date"), r.Header.Get("X-Amz-Security-Token"), "sts", header[3])

		form := must(url.ParseQuery(string(body)))
		call := strings.TrimSpace(strings.Join([]string{signer, form.Get("RoleArn"), form.Get("RoleSessionName"), form.Get("ExternalId")}, " "))
		if err != nil || call != wantCall {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>%s\nThe request had hunter2</Message></Error></ErrorResponse>", call)
			return
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
			<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			awsAccounts["ROLE"].secret, awsAccounts["ROLE"].token, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
}

func TestIAM(t *testing.T) {
	t.Setenv("AWS_CONFIG_FILE", file(t, `
[profile dev]
region = eu-north-1
aws_access_key_id = PROFILE
aws_secret_access_key = hunter-profile
[profile chained]
region = eu-north-1
source_profile = dev
role_arn = arn:chained
role_session_name = s
[profile process]
credential_process = echo hunter2
`))
	const (
		keys = "AWS_ACCESS_KEY_ID=ENV AWS_SECRET_ACCESS_KEY=hunter-env"
		env  = keys + " AWS_REGION=us-west-2"
		role = `awsRoleArn="arn:r" `
	)
	for what, c := range map[string]struct{ environment, jaas, stsCall, signer, wantError string }{
		"the environment":           {environment: env, signer: "ENV us-west-2"},
		"AWS_PROFILE":               {environment: "AWS_PROFILE=dev", signer: "PROFILE eu-north-1"},
		"awsProfileName":            {environment: keys, jaas: `awsProfileName="dev"`, signer: "PROFILE eu-north-1"},
		"awsProfileName and a role": {jaas: role + `awsProfileName="dev"`, signer: "PROFILE eu-north-1"},
		"a profile's role":          {jaas: `awsProfileName="chained"`, stsCall: "PROFILE eu-north-1 arn:chained s", signer: "ROLE eu-north-1"},
		"awsRoleArn":                {environment: env, jaas: role, stsCall: "ENV us-west-2 arn:r aws-msk-iam-auth", signer: "ROLE us-west-2"},
		"awsRoleArn in full": {
			environment: env, stsCall: "JAAS ap-south-1 arn:r s x", signer: "ROLE us-west-2",
			jaas: role + `awsRoleSessionName=s awsRoleExternalId=x awsStsRegion="ap-south-1" awsRoleAccessKeyId=JAAS awsRoleSecretAccessKey="hunter-jaas"`,
		},

		"a wrong secret":         {environment: env + " AWS_SECRET_ACCESS_KEY=hunter2", wantError: "the signature does not match"},
		"no credentials":         {environment: "AWS_REGION=us-west-2", wantError: "getting AWS credentials"},
		"no region":              {environment: keys, wantError: "set AWS_REGION"},
		"no such profile":        {environment: env, jaas: `awsProfileName="absent"`, wantError: "absent"},
		"a role that is refused": {environment: env, jaas: role, wantError: "AccessDenied"},
		"a broken process":       {environment: env, jaas: `awsProfileName="process"`, wantError: "credential_process"},
	} {
		t.Run(what, func(t *testing.T) {
			mockSTS(t, c.stsCall)
			for variable := range strings.FieldsSeq(c.environment) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			for _, form := range iamForms {
				broker := checkingBroker(t, form.mechanism, func(message string) error {
					signer, err := form.check("127.0.0.1", message)
					if err == nil && signer != c.signer {
						return fmt.Errorf("access denied to %s", signer)
					}
					return err
				})
				text := "security.protocol=SASL_PLAINTEXT|sasl.mechanism=" + form.mechanism + "|" + form.handler + "|sasl.jaas.config=M required " + c.jaas + ";"
				expect(t, form.mechanism, try(t, Options{Brokers: broker, File: lines(t, text)}), c.wantError)
			}
		})
	}
}

// No connection is made: the mechanism is only asked for its first message.
func TestABrokersNameGivesItsRegion(t *testing.T) {
	mockSTS(t, "")
	t.Setenv("AWS_ACCESS_KEY_ID", "ENV")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter-env")
	t.Setenv("AWS_REGION", "us-west-2")
	for host, region := range map[string]string{
		"b-1.us-east-1.x.c2.kafka.eu-central-1.amazonaws.com":     "eu-central-1",
		"boot-x.c1.kafka-serverless.ap-southeast-2.amazonaws.com": "ap-southeast-2",
		"b-2.x.c3.kafka.us-gov-west-1.amazonaws.com":              "us-gov-west-1",
		"b-1.x.c2.kafka.cn-northwest-1.amazonaws.com.cn":          "cn-northwest-1",
		"my-kafka-1.example": "us-west-2",
	} {
		for _, form := range iamForms {
			_, message, err := must(settings{}.iam(t.Context(), form.mechanism, nil)).Authenticate(t.Context(), host+":9098")
			must(0, err)
			if signer, err := form.check(host, string(message)); signer != "ENV "+region {
				t.Errorf("%s to %s: signed by %q, %v", form.mechanism, host, signer, err)
			}
		}
	}
}
