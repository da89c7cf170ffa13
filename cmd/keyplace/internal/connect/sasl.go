package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const iamTokenHandler = "IAMOAuthBearerLoginCallbackHandler"

var (
	saslSettings = []string{
		"sasl.mechanism", "sasl.username", "sasl.password", "sasl.jaas.config", jaasFileSetting,
		"sasl.kerberos.service.name", "sasl.kerberos.principal", "sasl.kerberos.keytab", "java.security.krb5.conf",
		"sasl.client.callback.handler.class", "sasl.login.callback.handler.class", "sasl.oauthbearer.jwt.retriever.class",
	}

	// javaClasses are those whose work is done here.
	javaClasses = []string{
		"OAuthBearerLoginCallbackHandler", "DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever",
		"IAMClientCallbackHandler", iamTokenHandler,
	}
)

func (s settings) sasl(ctx context.Context) (sasl.Mechanism, error) {
	for _, name := range saslSettings {
		if strings.HasSuffix(name, ".class") && s.get(name) != "" && !slices.Contains(javaClasses, className(s.get(name))) {
			return nil, fmt.Errorf("keyplace cannot run the Java class in %s", name)
		}
	}
	jaas, err := s.jaas()
	if err != nil {
		return nil, err
	}
	switch name := strings.ToUpper(s.get("sasl.mechanism")); name {
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		return s.passwordMechanism(name, jaas)
	case "OAUTHBEARER":
		if className(s.get("sasl.login.callback.handler.class")) == iamTokenHandler {
			return s.iam(ctx, name, jaas)
		}
		return s.oauth(jaas)
	case "AWS_MSK_IAM":
		return s.iam(ctx, name, jaas)
	case "GSSAPI", "":
		return s.kerberos(jaas)
	}
	return nil, errors.New("sasl.mechanism must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM or GSSAPI")
}

func (s settings) passwordMechanism(name string, jaas settings) (sasl.Mechanism, error) {
	user, password, err := s.userAndPassword(jaas)
	if err != nil {
		return nil, err
	}
	if name == "PLAIN" {
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	}
	credentials := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(jaas["tokenauth"], "true")}
	if name == "SCRAM-SHA-256" {
		return credentials.AsSha256Mechanism(), nil
	}
	return credentials.AsSha512Mechanism(), nil
}

func (s settings) userAndPassword(jaas settings) (user, password string, err error) {
	user, password = cmp.Or(s["sasl.username"], jaas["username"]), cmp.Or(s["sasl.password"], jaas["password"])
	if user == "" || password == "" {
		return "", "", errors.New("SASL needs sasl.username and sasl.password, or sasl.jaas.config")
	}
	return user, password, nil
}
