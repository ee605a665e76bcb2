"""Steps that the tests of signing in share."""


def way_back(client, provider, subject, next="", consent=True):
    onward = client.get("/admin/sso/", params={"next": next}).headers["location"]
    return provider.sign_in(onward, subject, consent)


def roles(company, name=None):
    rows = map(str.split, company.gateway.run("user", "list").splitlines())
    row = next((row for row in rows if row[0] == (name or company.username())), [])
    return {cell.split(":")[1] for cell in row if cell.startswith(f"{company.tenant.name}:")}
