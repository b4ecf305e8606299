package agentcli

import (
	"path/filepath"
	"slices"

	"oyakata/internal/environ"
	"oyakata/internal/text"
)

// The credentials of these clouds open much more than a model, so a CLI gets them only if its settings choose
// that cloud.

var (
	awsRegionLine = text.Regexp(`(?m)^\s*(?:sso_)?region\s*=\s*(\S+)`)
	// hostLabel matches what can stand between two dots of a host.
	hostLabel = text.Regexp(`^[A-Za-z0-9-]+$`)
)

// Bedrock is Amazon Bedrock, in these regions and in those of the user's variables and profiles. The hosts name
// each region, since a wildcard under amazonaws.com would also match anybody's bucket.
func Bedrock(env []string, regions ...string) Service {
	folder := filepath.Join(environ.Get(env, "HOME"), ".aws")
	s := Service{
		Hosts:     append(Origins(env, Values(env, "AWS_ENDPOINT_URL*")...), "sts.amazonaws.com"),
		Variables: []string{"AWS_*"},
		Shown:     append(Values(env, "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CA_BUNDLE"), folder),
	}
	regions = slices.Concat(regions, Values(env, "AWS_*REGION", "*_AWS_REGION"), []string{"us-east-1"})
	for _, file := range append(Values(env, "AWS_CONFIG_FILE"), filepath.Join(folder, "config")) {
		profiles, _ := readRegularFile(file) // a file that cannot be read names no region
		for _, match := range awsRegionLine().FindAllStringSubmatch(string(profiles), -1) {
			regions = append(regions, match[1])
		}
	}
	for _, region := range regions {
		if !hostLabel().MatchString(region) {
			continue
		}
		for _, service := range []string{"bedrock", "bedrock-runtime", "sts", "oidc", "portal.sso"} {
			s.Hosts = append(s.Hosts, service+"."+region+".amazonaws.com")
		}
		s.Hosts = append(s.Hosts, "bedrock-mantle."+region+".api.aws", "aws-external-anthropic."+region+".api.aws")
	}
	return s
}

// Vertex is Google's Vertex AI, with the application default credentials.
func Vertex(env []string) Service {
	defaultCredentials := filepath.Join(Folder(env, "CLOUDSDK_CONFIG", ".config/gcloud"), "application_default_credentials.json")
	return Service{
		Hosts: []string{
			"aiplatform.googleapis.com", "*-aiplatform.googleapis.com", "aiplatform.*.rep.googleapis.com",
			"oauth2.googleapis.com", "www.googleapis.com", "sts.googleapis.com", "iamcredentials.googleapis.com",
		},
		Variables: []string{"GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GCLOUD_PROJECT", "CLOUDSDK_CONFIG", "CLOUD_ML_REGION", "VERTEX_REGION_*"},
		Shown:     append(Values(env, "GOOGLE_APPLICATION_CREDENTIALS"), defaultCredentials),
	}
}

// Foundry is one resource of Microsoft Foundry, with the login of Azure's CLI or of a service principal.
func Foundry(env []string, resource string) Service {
	s := Service{
		Hosts:     []string{"login.microsoftonline.com"},
		Variables: []string{"AZURE_CLIENT_*", "AZURE_TENANT_ID", "AZURE_AUTHORITY_HOST", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_CONFIG_DIR"},
		Shown:     append(Values(env, "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE"), Folder(env, "AZURE_CONFIG_DIR", ".azure")),
	}
	s.Hosts = append(s.Hosts, Origins(env, environ.Get(env, "AZURE_AUTHORITY_HOST"))...)
	if hostLabel().MatchString(resource) {
		s.Hosts = append(s.Hosts, resource+".services.ai.azure.com")
	}
	return s
}
